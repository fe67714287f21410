"""MPEG-2 of field pictures, with open GOPs. ffmpeg's encoder makes only frame pictures.

In each predicted field, one column of macroblocks has a level of its own and the others are copied,
so the pixels are right only if the references are.
"""

from fields import padded

WIDTH, HEIGHT = 96, 64
INTRA, PREDICTED, BIDIRECTIONAL = 1, 2, 3


def unit(code, bits):
    return b"\0\0\1" + bytes([code]) + padded(bits)


def sequence():
    header = f"{WIDTH:012b}{HEIGHT:012b}{1:04b}{3:04b}{9999:018b}1{99:010b}000"
    return unit(0xB3, header) + unit(0xB5, f"0001{0x48:08b}001{0:016b}1{0:016b}")


def macroblock(kind, level, reference):
    """Of one level from 32 to 63 above grey or, if that is None, copied from these fields."""
    if level is None:
        vector = f"{reference}11"
        return "1" + ("00101" + vector if kind == PREDICTED else "1001" + 2 * vector)
    blocks = f"11110{level:06b}10" + 3 * "10010" + 2 * "0010"
    return "1" + ("1" if kind == INTRA else "00011") + blocks


def field(kind, number, parity, reference):
    vectors = {INTRA: "", PREDICTED: "0111", BIDIRECTIONAL: "01110111"}[kind]
    ranges = {INTRA: "1" * 16, PREDICTED: "00010001" + "1" * 8, BIDIRECTIONAL: "0001" * 4}[kind]
    data = unit(0, f"{number % 9:010b}{kind:03b}{0xFFFF:016b}{vectors}0")
    data += unit(0xB5, f"1000{ranges}00{parity + 1:02b}{0:010b}")
    columns = range(WIDTH // 16)
    level = 32 + (5 * number + parity) % 32
    own = [level if kind == INTRA or x == number % len(columns) else None for x in columns]
    row = "000100" + "".join(macroblock(kind, value, reference) for value in own)
    return data + b"".join(unit(y + 1, row) for y in range(HEIGHT // 32))


def frame(kind, number):
    if kind == INTRA:  # The second field predicts from the first.
        return field(INTRA, number, 0, 0) + field(PREDICTED, number, 1, 0)
    return field(kind, number, 0, 0) + field(kind, number, 1, 1)


def stream(frames=37):
    data = b""
    for number in range(0, frames, 3):
        if number % 9 == 0:
            data += sequence() + unit(0xB8, f"{1 << 12:025b}00")
        data += frame(PREDICTED if number % 9 else INTRA, number)
        data += b"".join(frame(BIDIRECTIONAL, n) for n in (number - 2, number - 1) if n > 0)
    return data
