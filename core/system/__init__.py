"""Disks, devices, processes and progress."""
