"""How long a stage will take on this machine, before it runs."""
