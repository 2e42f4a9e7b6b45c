"""Nodes to text."""
