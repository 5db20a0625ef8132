"""The network behind HAN and HWAN. Everything here imports torch, so the families import it late."""
