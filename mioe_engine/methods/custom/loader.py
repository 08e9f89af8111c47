"""Loading user-defined methods from a file. Only a flag or an explicit call runs one; a study file never does."""

import runpy
import sys
from pathlib import Path

from mioe_engine.methods import METHODS
from mioe_engine.methods.custom.code_hash import is_custom_method
from mioe_engine.methods.custom.validation import wrap_user_errors
from mioe_ontologies.errors import InputError


def load_methods(path: Path | str) -> list[str]:
    """Run the current contents of the Python file `path`. Return the names of the methods it defines or imports."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(
            f"The methods path {path} is not a file. Pass the Python file that defines your methods."
        )
    # The file can import sibling modules. Its directory is appended, so that no sibling shadows an installed package.
    if (parent_directory := str(path.resolve().parent)) not in sys.path:
        sys.path.append(parent_directory)
    previous_methods = dict(METHODS)
    try:
        with wrap_user_errors(f"Loading {path}"):
            global_values = runpy.run_path(str(path), run_name="__methods__").values()
    except InputError:
        METHODS.clear()
        METHODS.update(previous_methods)
        raise
    names = [
        name
        for name, method in METHODS.items()
        if is_custom_method(method)
        and (method is not previous_methods.get(name) or any(method is value for value in global_values))
    ]
    if not names:
        raise InputError(
            f'{path} defines no method. Add a class such as: class Custom(Method, name="custom").'
        )
    return names
