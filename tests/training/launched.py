"""Runs several commands in one launch, since starting processes is the slow part. Its argument is JSON."""

import json
import sys
from unittest import mock

from accelerate import Accelerator, DistributedType, FullyShardedDataParallelPlugin
from accelerate.state import AcceleratorState
from torch.distributed import fsdp

from musiclayout.cli import main
from musiclayout.generation import processes


def with_fsdp(**options):
    """Accelerate offers FSDP on GPUs only, though torch's works on CPUs too."""
    accelerator = Accelerator(**options)
    accelerator.state.distributed_type = DistributedType.FSDP
    accelerator.state.fsdp_plugin = FullyShardedDataParallelPlugin(
        fsdp_version=2, auto_wrap_policy="transformer_based_wrap"
    )
    return accelerator


if __name__ == "__main__":
    with mock.patch.object(AcceleratorState, "destroy_process_group"):
        for kind, command in json.loads(sys.argv[1]):
            with (
                mock.patch("accelerate.Accelerator", with_fsdp if kind == "fsdp" else Accelerator),
                mock.patch.object(fsdp, "fully_shard", wraps=fsdp.fully_shard) as fully_shard,
            ):
                assert main(command) == 0
            assert (fully_shard.call_count > 1) == (kind == "fsdp")
    with processes.joined("cpu"):
        pass
