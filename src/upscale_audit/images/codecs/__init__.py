"""One module for each family of formats. Each has `size(file)`, from the header alone, and `decode(content)`.

None changes a library's settings or registers anything with it, since those belong to the program that imports us.
"""
