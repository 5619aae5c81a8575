import subprocess
import sys


def test_the_commands_load_no_pandas_and_leave_it_importable():
    code = (
        "import sys; from lineal.cli.commands import _actions; _actions();"
        "assert 'sklearn' in sys.modules and 'pandas' not in sys.modules; import pandas"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
