"""Turns a Result into text for people."""
