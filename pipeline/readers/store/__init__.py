"""What a project keeps of a user's dataset: its folder, its splits, and a FAQ's store."""
