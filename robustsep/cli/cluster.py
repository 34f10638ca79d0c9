"""--scheduler: the Dask cluster on which a command runs."""

import os
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager

from robustsep.data.errors import InputError


@contextmanager
def connection(args: Namespace) -> Iterator[None]:
    """While it is open, Dask sends all its work to the cluster, and so does cross-validation."""
    if (address := getattr(args, "scheduler", None)) is None:
        yield
        return
    is_folder = os.path.isdir(args.data)
    if not is_folder and "jobs" not in args:
        raise InputError(f"--scheduler needs a folder of Parquet files, and {args.data} is not a folder.")
    from robustsep.files.data.folders import require_dask

    require_dask("--scheduler", "distributed")
    from distributed import Client
    from joblib import parallel_config

    try:
        client = Client(address)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from None
    with client:
        if not client.nthreads():  # its tasks would wait for ever
            raise InputError(f"The Dask scheduler at {address} has no workers.")
        # A folder's passes fill the cluster already. Data in memory is sent there, a fold to each worker.
        with parallel_config(**{} if is_folder else {"backend": "dask"}):
            yield
