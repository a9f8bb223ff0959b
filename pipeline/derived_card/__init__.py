"""The card stage under a second name, since one `foreach` can cover only one section of params."""
