"""Each importer reads one chatbot's export, by that product's own rules.

An importer gives what the product would say to an anonymous user who opens a new conversation.
"""
