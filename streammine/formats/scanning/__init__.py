"""The kernels that read text into columns. They run without the GIL, and make no Python object for a value.

`cells` and `json_values` find where each value starts and stops. `dictionary` then copies each distinct value once, and
gives every row the place of its own. What a value means is for the readers to say.
"""
