"""The program that hosts a user's Python object. Start reading at `serving.py`.

It runs in the user's interpreter, from Python 3.10 on. So it imports only the standard library and,
by relative imports, itself. A framework is used only once the user's code has imported it.
"""
