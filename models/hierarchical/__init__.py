"""HAN, HWAN and Heed. The network's modules import torch, so the families import them late."""
