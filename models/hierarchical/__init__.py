"""HAN and HWAN. The network's modules import torch, so the families import them late."""
