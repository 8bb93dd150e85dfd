# mypy: disable-error-code="misc"
"""A detector of YOLOv8n's shape, whose export has the same operators. Its weights are seeded."""

import torch
from torch import Tensor, nn

CLASSES = 80
BINS = 16  # each side of a box is a distribution over so many distances
STRIDES = (8, 16, 32)


def unit(inputs: int, outputs: int, taps: int = 1, stride: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, taps, stride, taps // 2, bias=False),
        nn.BatchNorm2d(outputs, momentum=None),
        nn.SiLU(),
    )


class SplitStage(nn.Module):
    """Half of the channels pass through a chain of blocks, and every result is joined."""

    def __init__(self, inputs: int, outputs: int, blocks: int = 1, residual: bool = False) -> None:
        super().__init__()
        half = outputs // 2
        self.residual = residual
        self.enter = unit(inputs, outputs)
        self.blocks = nn.ModuleList(
            nn.Sequential(unit(half, half, 3), unit(half, half, 3)) for _ in range(blocks)
        )
        self.leave = unit((2 + blocks) * half, outputs)

    def forward(self, image: Tensor) -> Tensor:
        entered = self.enter(image)
        parts = list(entered.split(entered.shape[1] // 2, 1))
        for block in self.blocks:
            parts.append(parts[-1] + block(parts[-1]) if self.residual else block(parts[-1]))
        return self.leave(torch.cat(parts, 1))


class Pyramid(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.enter = unit(channels, channels // 2)
        self.leave = unit(2 * channels, channels)

    def forward(self, image: Tensor) -> Tensor:
        parts = [self.enter(image)]
        for _ in range(3):
            parts.append(nn.functional.max_pool2d(parts[-1], 5, 1, 2))
        return self.leave(torch.cat(parts, 1))


class Head(nn.Module):
    """Gives [1, 4 + CLASSES, anchors]: boxes in pixels, then scores from 0 to 1."""

    def __init__(self, widths: tuple[int, ...], side: int) -> None:
        super().__init__()

        def branches(outputs: int) -> nn.Module:
            return nn.ModuleList(
                nn.Sequential(
                    unit(width, outputs, 3),
                    unit(outputs, outputs, 3),
                    nn.Conv2d(outputs, outputs, 1),
                )
                for width in widths
            )

        self.boxes, self.scores = branches(4 * BINS), branches(CLASSES)
        self.expectation = nn.Conv2d(BINS, 1, 1, bias=False)
        self.expectation.weight.data = torch.arange(float(BINS)).view(1, BINS, 1, 1)
        cells = [
            (column + 0.5, row + 0.5, stride)
            for stride in STRIDES
            for row in range(side // stride)
            for column in range(side // stride)
        ]
        self.centres, self.strides = torch.tensor(cells).T[None].split((2, 1), 1)

    def forward(self, levels: list[Tensor]) -> Tensor:
        flat = [
            torch.cat((boxes(level), scores(level)), 1).view(level.shape[0], 4 * BINS + CLASSES, -1)
            for level, boxes, scores in zip(levels, self.boxes, self.scores, strict=True)
        ]
        bins, logits = torch.cat(flat, 2).split((4 * BINS, CLASSES), 1)
        chances = bins.view(1, 4, BINS, -1).transpose(2, 1).softmax(1)
        before, after = self.expectation(chances).view(1, 4, -1).chunk(2, 1)
        first, last = self.centres - before, self.centres + after
        boxes = torch.cat(((first + last) / 2, last - first), 1) * self.strides
        return torch.cat((boxes, logits.sigmoid()), 1)


class Detector(nn.Module):
    def __init__(self, side: int) -> None:
        super().__init__()

        def stage(inputs: int, blocks: int) -> nn.Module:
            wider = 2 * inputs
            return nn.Sequential(unit(inputs, wider, 3, 2), SplitStage(wider, wider, blocks, True))

        self.fine = nn.Sequential(unit(3, 16, 3, 2), stage(16, 1), stage(32, 2))
        self.middle = stage(64, 2)
        self.coarse = nn.Sequential(stage(128, 1), Pyramid(256))
        self.upward = nn.ModuleList([SplitStage(384, 128), SplitStage(192, 64)])
        self.shrink = nn.ModuleList([unit(64, 64, 3, 2), unit(128, 128, 3, 2)])
        self.downward = nn.ModuleList([SplitStage(192, 128), SplitStage(384, 256)])
        self.head = Head((64, 128, 256), side)

    def forward(self, image: Tensor) -> Tensor:
        def doubled(level: Tensor) -> Tensor:
            return nn.functional.interpolate(level, scale_factor=2.0)

        fine = self.fine(image)
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        middle = self.upward[0](torch.cat((doubled(coarse), middle), 1))
        fine = self.upward[1](torch.cat((doubled(middle), fine), 1))
        middle = self.downward[0](torch.cat((self.shrink[0](fine), middle), 1))
        coarse = self.downward[1](torch.cat((self.shrink[1](middle), coarse), 1))
        return self.head([fine, middle, coarse])


def seeded_detector(samples: list[Tensor]) -> nn.Module:
    """Its batch normalisations are fitted to `samples`, so that no layer's values die away."""
    torch.manual_seed(0)
    detector = Detector(samples[0].shape[-1])
    for layer in detector.modules():
        if isinstance(layer, nn.BatchNorm2d):
            # With these, rounding noise does not grow from layer to layer, as in a trained network.
            layer.weight.data.uniform_(0.3, 0.6)
            layer.bias.data.uniform_(0.5, 1)
    with torch.no_grad():
        for sample in samples:
            detector(sample)
    return detector.eval()
