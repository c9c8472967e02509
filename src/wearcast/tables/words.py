"""The words that engineers put in headers, and how a header is matched against them."""

import re
import unicodedata
from functools import lru_cache

Words = tuple[str, ...]


def _words(text: str) -> Words:
    return tuple(phrase.strip() for phrase in text.split(","))


# Identifiers that are never quantities, so that 1.1 and 1.10 are two names.
IDENTIFIER = _words(
    "asset, cml, tml, location, loc, point, tag, id, serial, circuit, 测点, 測點, 位号, 编号, 位置,"
    "messstelle, messpunkt, emplacement, ubicacion, punto"
)
GROUP = _words("circuit, group, loop, system, 回路, 分组, 系统, gruppe, groupe, grupo, circuito")
ASSET = tuple(word for word in IDENTIFIER if word not in GROUP) + _words(
    "unit, equipment, component, specimen, name, device, item, line, pipe, vessel, tank, exchanger,"
    "filter, battery, cell, tool, coupon, machine, engine, site, 设备, 設備, 管线, 名称,"
    "部位, anlage"
)
SPOT = _words(
    "position, orientation, quadrant, 方位"
)  # Where a location is read in several places.
NUMBERING = _words("no, nr, num, number, code, ref, index, row, unnamed, 序号")
REMARK = _words(
    "inspector, operator, technician, by, contractor, gauge, instrument, method, comment, comments,"
    "remark, remarks, note, notes, status, quality, flag, event, events, action, material, class,"
    "replaced, cleaned, shutdown, uom, 备注, 检测人, 检验员, 状态, 材质, 事件, bemerkung"
)
DESCRIPTION = _words("description, type, kind, size, 描述, 类型")

DATE = _words(
    "date, dates, datetime, timestamp, time stamp, inspected, surveyed, measured on, installed,"
    "日期, datum, fecha, zeitstempel"
)
TIME = _words("time, when, 时间, 時間, zeit, uhrzeit, heure, hora, temps, tiempo")
AGE = _words(
    "age, elapsed, exposure, year, years, month, months, week, weeks, day, days, hour, hours, hrs,"
    "minute, minutes, seconds, cycle, cycles, runtime, mileage, 年份, 天数, 小时, 周期, jahr, annee"
)
OTHER_DATE = _words(
    "install, installed, installation, commissioned, commissioning, in service, built, due, next,"
    "previous, retirement, replaced, replacement, cleaned, created, modified, exported, 安装,"
    "投用, 下次"
)
START = _words("start, started, from, begin, 开始")
END = _words("end, ended, until, to, finish, finished, restart, restarted, 结束")
DURATION = _words("duration, 时长")

WALL = _words("thickness, thk, wall, wt, 壁厚, 厚度, wanddicke, dicke, epaisseur, espesor")
READING = _words(
    "value, reading, readings, measured, measurement, actual, 测量值, 实测, 数值, 读数,"
    "messwert, wert, valeur, mesure, valor"
)
WEAR = WALL + _words("wear, loss, depth, fouling, rf, capacity, crack, drift, degradation, 热阻")
CONDITION = _words(
    "temp, temperature, pressure, flow, humidity, rh, ph, speed, velocity, load, voltage, current,"
    "inlet, outlet, hot, cold, 温度, 压力, 流量"
)
NOMINAL = _words("nominal, nom, tnom, original, initial, design, allowance, 公称, 原始, 设计")
DERIVED = _words("rate, life, remaining life, rul, 速率, 寿命")

MEASURED = _words("measured, reading, actual, found, 实测")
LOWER_LIMIT = _words(
    "t min, tmin, t req, treq, required, retirement, retire, renewal, minimum, min thickness,"
    "min thk, min wall, min allowable, min allowed, mawt, lower limit, low limit, min limit, 最小,"
    "最低, 下限, 报废, mindestwanddicke"
)
UPPER_LIMIT = _words(
    "upper limit, high limit, max limit, maximum, max allowable, max allowed, 上限"
)
LIMIT = _words("limit, threshold, 限值, 阈值, grenzwert, limite")

READINGS_SHEET = READING + _words("data, measurements, survey, register, 数据, 测厚")
EVENTS = _words(
    "event, events, replacements, cleanings, shutdowns, maintenance, 事件, 维修, 清洗, 更换"
)
DRIVERS = _words("driver, drivers, conditions, weather, process, 工况")
KIND = _words("kind, event, type, action, activity, work, what, 类型, 事件, ereignis")


@lru_cache(maxsize=4096)
def plain(header: str) -> str:
    """A header as lower-case words without accents: "Épaisseur_tMin" is "epaisseur t min"."""
    bare = "".join(c for c in unicodedata.normalize("NFKD", header) if not unicodedata.combining(c))
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|(?<=[a-z]{2})(?=[A-Z])", " ", bare)
    return " ".join(re.findall(r"[a-z]+|\d+|[^\W\da-z_]+", spaced.casefold()))


@lru_cache(maxsize=4096)
def holds(header: str, words: Words) -> bool:
    """Whether one of the phrases stands in the header. Chinese needs no spaces around it."""
    text = f" {plain(header)} "
    return any((f" {word} " if word.isascii() else word) in text for word in words)


@lru_cache(maxsize=4096)
def is_only(header: str, words: Words) -> bool:
    """Whether the header is made of these words alone, as "CML No." is of identifiers."""
    parts = [part for part in plain(header).split() if part not in NUMBERING]
    return " ".join(parts) in words or (
        bool(parts) and all(p in words or (not p.isascii() and p.endswith(words)) for p in parts)
    )
