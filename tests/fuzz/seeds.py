"""Writes a few valid inputs for each fuzz target into the folder given."""

import json
import struct
import sys
import tarfile
from pathlib import Path

H264_SETS = bytes.fromhex("6764000bacd9410156c044"), bytes.fromhex("68ef8fcb")
HEVC_SET = bytes.fromhex("42010101600000030090000003000003003ca00808028596")
EXIF = b"II*\0\x08\0\0\0\1\0" + struct.pack("<HHIHH", 0x112, 3, 1, 6, 0)


def units(*parts, length="I"):
    return b"".join(struct.pack(">" + length, len(part)) + part for part in parts)


def packet(codec, extradata, content):
    return bytes([codec, len(extradata)]) + extradata + content


def box(names, content):
    for name in reversed(names.split()):
        content = struct.pack(">I", len(content) + 8) + name.encode("latin-1") + content
    return content


def element(names, content):
    for name in reversed(names.split()):
        content = bytes.fromhex(name) + bytes([128 + len(content)]) + content
    return content


def mp4():
    aperture = box("clap", struct.pack(">8i", 256, 1, 160, 1, -32, 2, -12, 1))
    tables = box("stsd", struct.pack(">2I", 0, 1) + box("avc1", bytes(78) + aperture))
    tables += box("stsz", struct.pack(">3I", 0, 0, 3))
    tables += box("ctts", struct.pack(">6I", 0, 2, 1, 512, 2, 0))
    media = box("hdlr", bytes(8) + b"vide") + box("minf stbl", tables)
    return box("moov trak", box("tkhd", struct.pack(">4I", 0, 0, 0, 1)) + box("mdia", media))


def plain_mp4():
    """Two frames that outline_of_plain_mp4() takes."""

    def table(name, *numbers):
        return box(name, struct.pack(f">{len(numbers) + 1}I", 0, *numbers))

    sps, pps = bytes.fromhex("6764000aacd94626c044"), bytes.fromhex("68ebe3f2c0")
    record = b"\1d\0\x0a\xff\xe1" + units(sps, length="H") + b"\1" + units(pps, length="H")
    samples = [units(bytes.fromhex(unit)) for unit in ("6588840057e9", "419a246c467f")]
    tables = box("stsd", struct.pack(">2I", 0, 1) + box("avc1", bytes(78) + box("avcC", record)))
    tables += table("stts", 1, 2, 10) + table("ctts", 1, 2, 10) + table("stss", 1, 1)
    tables += table("stsc", 1, 1, 2, 1) + table("stsz", 0, 2, 10, 10) + table("stco", 1, 8)
    media = table("mdhd", 0, 0, 100) + box("hdlr", bytes(8) + b"vide") + box("minf stbl", tables)
    track = table("edts elst", 1, 20, 10, 1 << 16) + box("mdia", media)
    movie = table("mvhd", 0, 0, 100) + box("trak", track)
    tool = box("ilst \xa9too data", bytes(8) + b"reelfeed 1, length 2 x 1/10 s")
    movie += box("udta meta", bytes(4) + tool)
    return box("mdat", b"".join(samples)) + box("moov", movie)


def journal(version):
    source = ["/\xe9.mp4", "0"] if version == 1 else {"name": "a", "place": "0", "stamps": "0"}
    job = {"settings": {"--ops": "invert"}, "inputs": [source]}
    claim = {"folder": "", "name": "%d.jpg", "numbered": True, "frames": [[0, 9]], "threads": 1}
    records = (
        {"version": version, "job": job, "overwrite": False, "started_ns": 1},
        {"begin": 0, "claim": claim},
        {"done": 0, "frames": [0, 9], "files": [[1, 2, 3]] * 10},
        {"resumed": True, "ended_ns": 2, "started_ns": 3},
        {"finished": 0},
        {"closed": True},
    )
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def packets(codec, *units_in_hex):
    parts = [b"\0\0\1" + bytes.fromhex(unit) for unit in units_in_hex]
    return bytes([codec]) + b"".join(bytes([len(part)]) + part for part in parts)


def sized(*packets_in_hex):
    return b"".join(bytes([len(part)]) + part for part in map(bytes.fromhex, packets_in_hex))


def matroska():
    tracks = element("1654AE6B AE D7", b"\1")
    blocks = element("A3", b"\x81\0\0\x80ab") + element("A0 A1", b"\x81\0\1\0cd")
    seek = element("114D9B74 4DBB", element("53AB", b"\x1c\x53\xbb\x6b") + element("53AC", b"\x39"))
    return element("1A45DFA3", b"") + element(
        "18538067", seek + tracks + element("1F43B675", blocks)
    )


def cut_avi():
    index = b"indx" + struct.pack("<I4xI16xQII", 40, 1, 90, 32, 1)
    chunks = b"LIST\x18\0\0\0movi" + b"00dc\2\0\0\0ab" * 2
    return b"RIFF\0\1\0\0AVI " + index + chunks


LIST = 'path,label\r\n"a b.mp4",3\r\n\r\n# none\r\nin/%04d.jpg 1 0 2.5\r\n'
SEEDS = {
    "bitstream": [
        packet(0, b"", b"\0\0\1".join([b"", *H264_SETS, b"\6\6\1\xc4\x80", b"\x41\x9a"])),
        packet(0, b"\1\x64\0\x0b\xff\xe1" + units(H264_SETS[0], length="H"), units(b"\x65\x88")),
        packet(1, b"", b"\0\0\1".join([b"", HEVC_SET, b"\x26\1\xaf", b"\x48\1", b"\0\1\xe0"])),
        packet(1, b"\1" * 21 + b"\3\1\x21\0\1" + units(HEVC_SET, length="H"), units(b"\0\1\xe0")),
        packet(1, b"\1" * 21 + b"\3\0", units(b"\2" + bytes(20) + b"\1")),
        packet(2, b"", b"\x10\2\0\x9d\1\x2a"),
        packet(3, b"", b"\x82\x49\x83\x42\0\x0f"),
        packet(4, b"", b"\x12\0\x0a\2\0\0\x32\2\x10\0"),
    ],
    "references": [
        packets(
            0,
            "6764000aacd94626c044",
            "68ebe3f2c0",
            "6588840057e9",
            "419a246c467fbca5",
            "419e4278853ffe",
            "019e617442df",
            "419a6834b44c0467c0",
            "419e8645112c25ff",
        ),
        packets(
            1,
            "42010101600000030090000003000003001ea0308105965655bc2f016808",
            "4401c073c009",
            "2801ac2124",
            "0201d0214988108024",
            "0201e044956081",
            "5001840301abcd80",
        ),
    ],
    "mpeg": [
        b"\0"
        + sized(
            "",
            "000001b301001013ffffe018000001b5148a00010000000001b800080040"
            "00000100000ffff8000001b58ffff341800000010113f87d294888",
            "000001000097fffb80000001b5811ff34180000001011270",
            "00000100005ffffbb8000001b58111134180000001011b78",
        ),
        b"\1"
        + sized(
            "",
            "000001b0f5000001b509000001000000012008bc04068400670c021008518f"
            "000001b244697658353033623133393370000001b25876694430303639000001b61061118476dfbf",
            "000001b65160737f000001b690e144bf",
            "000001b6514f",
            "000001b65270637f000001b691e124bf",
        ),
    ],
    "av1": [
        sized(
            "12000a0a000000019ff9b5f20080320e1000d980000280000000a98e5bb0",
            "120032113003c080000006ff800002c00020007690",
            "12001a0198",
            "1200321130040104000006ff800002c00020007540",
        )
    ],
    "containers": [
        bytes.fromhex("000001ba2100010001c33367" + "000001e000060f0000010008" * 4),
        matroska(),
        cut_avi(),
        b"OggS\0\2" + bytes(20) + b"\1\4" + bytes(4),
        bytes(30)
        + struct.pack("<I12xQ68xII4x", 0x8CABDCA1, 104, 40, 40)
        + struct.pack("<I12xQ26x", 0x75B22636, 170)
        + (b"\x82\0\0\0\x5d" + bytes(6) + b"\1\1\0\0\0\0\x08\x0e" + bytes(21)) * 3,
        b"FLV\1\1\0\0\0\x09\0\0\0\0" + (b"\x09\0\0\6" + bytes(7) + b"\x17\1" + bytes(8)) * 2,
    ],
    "headers": [
        mp4(),
        tarfile.TarInfo("long" * 30).tobuf() + bytes(512),
        element("1A45DFA3", b"") + element("18538067 1654AE6B AE E0 54CC", b"\x08"),
        b"\xff\xd8\xff\xe1" + struct.pack(">H", len(EXIF) + 8) + b"Exif\0\0" + EXIF,
        b"\x89PNG\r\n\x1a\n" + struct.pack(">I", len(EXIF)) + b"eXIf" + EXIF,
        b"RIFF\0\0\0\0WEBPEXIF" + struct.pack("<I", len(EXIF)) + EXIF,
    ],
    "starts": [
        b"".join(
            bytes([0x47, 0x41, 0, 0x30 + count, 1, 0x40]).ljust(188, b"\1") for count in (0, 1, 5)
        ),
        b"\0\0\1\xba\x44\0\0\1\xc0\0\2ab\0\0\1\xe0" + bytes(20) + b"rest",
    ],
    "counting": [bytes([6, 0, 224, 1, 26, 4, 6, 5, 2, 6][::-1])],
    "numbering": [bytes([0, 0, 16, 4, 2, 0, 2, 1, 12, 0, 9, 16][::-1])],
    "clip_flags": [b"black,static=0.5, blurry = 1e2", b"out/{path}/{clip}_{start}-{end}_%d.jpg"],
    "operations": [
        b"invert,gray,resize=64x48,resize=256,crop=8x8+1+2,hflip,vflip,rotate=-90",
        b"brightness=1.5,contrast=2,saturation=0,gamma=2.2,blur=1e0,sharpen=.5,tonemap=1000",
        b"random_crop=8x8,random_hflip=0.5,resize=640x-1",
        b"resize=9:bicubic:shrink:max=20,fit=8x8:area,cover=8x6:nearest,smart_resize=4:400:16",
        b"pad=99x99+1+2:114,border=1/2/3/4:0/9/255,crop=9x99:torchvision:pad_if_needed:fill=3",
        b"hue=-.1,posterize=4,solarize=128,autocontrast,equalize,sharpness=2",
        b"random_resize=9:20,random_resized_crop=8x8:scale=.2..1:ratio=.5..2:no_antialias",
        b"color_jitter=.4:.5..2:.4:.1,random_gray,random_erase=1:noise=9,rand_augment=2:9:bins=11",
        b"random_choice=1:2(random_apply=.5(gray,random_blur:kernel=3x5),random_vflip)",
        b"random_affine=9:translate_x=.1:scale=.5..2:shear_y=5:bilinear:fill=9",
    ],
    "tables": [b'Title\nid;path;t\n007;"a\nb.mp4";1,5\n#x;c.mp4;\n', LIST.encode()],
    "braces": [b"s-{08..11}{a,b}.tar"],
    "lists": [LIST.encode("utf-8-sig"), LIST.encode("utf-16"), b"host slots\n'a' slots=2\rb:4\n"],
    "journal": [journal(1), journal(2)],
    "index_cache": [bytes(80)],
    "audio_cache": [bytes(30)],
    "urls": [b"bytes 0-9/10", b"a/%2e%2e/b c.mp4?x=1#y", b"see HTTPS://me:pw@host/a?sig=1 now"],
    "s3_documents": [
        b"<ListBucketResult><EncodingType>url</EncodingType><IsTruncated>true</IsTruncated>"
        b"<Contents><Key>p/a+%2B&amp;</Key></Contents><CommonPrefixes><Prefix>p/b/</Prefix>"
        b"</CommonPrefixes><NextContinuationToken>t</NextContinuationToken></ListBucketResult>",
        b"<?xml version='1.0'?><Error><Code>NoSuchKey</Code></Error>",
    ],
    "aws_files": [b'# a\n[profile "b c"]\r\nregion = x\ns3 =\n  endpoint_url: y\n[default]\n'],
    "set_index": [bytes(40), b"reelfeed-set-index 1\n" + b"0" * 22 + b"21"],
    "mp4_outline": [plain_mp4()],
}

for target, seeds in SEEDS.items():
    Path(sys.argv[1], target).mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        Path(sys.argv[1], target, f"seed-{number}").write_bytes(seed)
