"""JSON-lines RPC to child processes that import torch."""
