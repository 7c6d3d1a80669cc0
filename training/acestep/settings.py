"""The settings of a run, and their presets."""

from dataclasses import dataclass, field

from ...generation.settings import MAX_SEED, check_range


@dataclass(frozen=True)
class Stage:
    epochs: int  # at most
    learning_rate: float
    patience: int

    def __post_init__(self) -> None:
        check_range("The number of epochs", self.epochs, 0, 100_000)
        check_range("The learning rate", self.learning_rate, 1e-9, 1)
        check_range("The patience", self.patience, 1, 100_000)


@dataclass(frozen=True)
class Settings:
    stage: Stage  # the LM's stage 2, or the renderer's only one
    batch: int  # pieces in a step, over all processes
    lora_rank: int  # 0 trains every weight
    stage_1: Stage = field(default_factory=lambda: Stage(0, 1e-4, 1))
    seed: int = 42
    gradient_checkpointing: bool = True

    def __post_init__(self) -> None:
        check_range("The batch", self.batch, 1, 4096)
        check_range("The LoRA rank", self.lora_rank, 0, 1024)
        check_range("The seed", self.seed, 0, MAX_SEED)


LM_PRESETS = {
    "lora": Settings(Stage(20, 2e-4, 3), batch=8, lora_rank=32, stage_1=Stage(2, 1e-3, 2)),
    "paper": Settings(Stage(100, 3e-5, 10), batch=48, lora_rank=0, stage_1=Stage(10, 1e-4, 5)),  # Table 8
}
# The patience is no limit, since the development loss may well stall before EMDC begins.
RENDERER_PRESETS = {
    "lora": Settings(Stage(20, 1e-4, 100_000), batch=4, lora_rank=32),
    "full": Settings(Stage(20, 2e-5, 100_000), batch=16, lora_rank=0),
}
