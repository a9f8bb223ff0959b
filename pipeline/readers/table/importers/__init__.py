"""Chatbots' exports, each read by its product's own rules.

An importer gives what the product would say to an anonymous user who opens a new conversation.
"""
