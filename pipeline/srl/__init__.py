"""Tags each distinct text with its semantic roles."""
