"""What every stage needs: its declaration, its params, its receipt."""
