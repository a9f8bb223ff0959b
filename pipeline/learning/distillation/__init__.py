"""A teacher's scores of training pairs, from which another run learns."""
