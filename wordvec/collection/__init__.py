"""The stored vectors: generations, their changes, and building them."""
