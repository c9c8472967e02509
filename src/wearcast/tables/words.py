"""The words that engineers put in headers, and how a header is matched against them."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

Words = tuple[str, ...]


def phrases(text: str) -> Words:
    """A vocabulary from phrases with commas between them, each spelt as `plain` gives it."""
    return tuple(phrase.strip() for phrase in text.split(","))


# Names and labels.

# Identifiers that are never quantities, so that 1.1 and 1.10 are two names.
IDENTIFIER = phrases(
    "asset, cml, tml, location, loc, point, tag, id, serial, circuit, 测点, 測點, 位号, 编号, 位置,"
    "messstelle, messpunkt, emplacement, ubicacion, punto, ponto, repere, meetpunt"
)
GROUP = phrases("circuit, group, loop, system, 回路, 分组, 系统, gruppe, groupe, grupo, circuito")
ASSET = tuple(word for word in IDENTIFIER if word not in GROUP) + phrases(
    "unit, equipment, component, specimen, name, device, item, line, pipe, vessel, tank, exchanger,"
    "filter, battery, cell, tool, coupon, machine, engine, site, 设备, 設備, 管线, 名称,"
    "部位, anlage"
)
# Headers of a column that says where on a location a reading was taken.
SPOT = phrases(
    "position, pos, orientation, quadrant, quad, clock, oclock, angle, azimuth, direction, side,"
    "spot, grid, sector, 方位, 方向, 钟点"
)
# Headers of a column that tells apart series which are measured together.
VARIANT = phrases(
    "grade, run, trial, test, series, batch, material, alloy, steel, coating, channel, probe,"
    "sensor, phase, band, ring, point, test point, setpoint, set point, 牌号, 材质"
)
REPLICATE = phrases("replicate, rep, repeat, repetition, duplicate, 重复")
# Names of the points of a location.
SIDE = phrases(
    "top, bottom, btm, bot, left, right, side, front, back, rear, middle, mid, centre, center,"
    "north, south, east, west, n, s, e, w, ne, nw, se, sw, inner, outer, inside, outside, intrados,"
    "extrados, upstream, downstream, crown, invert, 上, 下, 左, 右, 东, 南, 西, 北, 顶部, 底部,"
    "oben, unten, links, rechts, haut, bas"
)
SHORT_SIDES = {"btm": "bottom", "bot": "bottom", "mid": "middle", "center": "centre"}
SHORT_SIDES |= {"n": "north", "s": "south", "e": "east", "w": "west"}
# Words that add nothing to a header, as in "CML No.".
NUMBERING = phrases("no, nr, num, number, code, ref, index, row, unnamed, 序号")
REMARK = phrases(
    "inspector, operator, technician, by, contractor, gauge, instrument, method, comment, comments,"
    "remark, remarks, note, notes, status, quality, flag, event, events, action, material, class,"
    "replaced, cleaned, shutdown, uom, 备注, 检测人, 检验员, 状态, 材质, 事件, bemerkung"
)
DESCRIPTION = phrases("description, type, kind, size, 描述, 类型")

# Times.

DATE = phrases(
    "date, dates, datetime, timestamp, time stamp, inspected, surveyed, measured on, installed,"
    "日期, datum, fecha, zeitstempel"
)
TIME = phrases("time, when, 时间, 時間, zeit, uhrzeit, heure, hora, temps, tiempo")
WHEN = DATE + TIME
AGE = phrases(
    "age, elapsed, exposure, year, years, month, months, week, weeks, day, days, hour, hours, hrs,"
    "minute, minutes, seconds, cycle, cycles, runtime, mileage, 年份, 天数, 小时, 周期, jahr, annee"
)
INSTALLED = phrases(
    "install, installed, installation, commissioned, commissioning, in service, into service,"
    "service start, start of service, built, fitted, 安装, 投用, einbau, inbetriebnahme"
)
PREVIOUS = phrases("previous, prev, prior, former, earlier, old, 上次, 前次, vorherige")
CURRENT = phrases("current, curr, present, latest, new, this, 本次")
# Dates that are not those of the present reading.
OTHER_DATE = (INSTALLED + PREVIOUS) + phrases(
    "due, next, retirement, replaced, replacement, cleaned, created, modified, exported, 下次"
)
COUNTDOWN = phrases("remaining, left, to go, until, till, before, ago, countdown, rul, 剩余")
START = phrases("start, started, from, begin, 开始")
END = phrases("end, ended, until, to, finish, finished, restart, restarted, 结束")
DURATION = phrases("duration, 时长")

# What is measured.

WALL = phrases(
    "thickness, thk, wall, wt, 壁厚, 厚度, wanddicke, wandstarke, dicke, epaisseur, espesor,"
    "espessura, spessore, wanddikte"
)
OF_A_WALL = (*WALL, "t min", "tmin")
READING = phrases(
    "value, reading, readings, measured, measurement, actual, 测量值, 实测, 数值, 读数,"
    "messwert, wert, valeur, mesure, valor"
)
LOST = phrases("loss, lost, depth, wastage, 减薄")
WEAR = WALL + phrases("wear, loss, depth, fouling, rf, capacity, crack, drift, degradation, 热阻")
MEASURE = READING + WEAR
CONDITION = phrases(
    "temp, temperature, pressure, flow, humidity, rh, ph, speed, velocity, load, voltage, current,"
    "inlet, outlet, hot, cold, 温度, 压力, 流量"
)
# What may set an asset's rate, beside CONDITION: its surroundings, its duty and its design.
COVARIATE = CONDITION + phrases(
    "celsius, kelvin, fahrenheit, degc, degf, psi, psig, bar, barg, kpa, mpa, rpm, volts, amps,"
    "watts, grams, kg, newtons, stress, strain, force, torque, power, frequency, amplitude, duty,"
    "dose, uv, irradiance, rain, rainfall, wet, wetness, wind, salt, salinity, chloride, chlorides,"
    "sulfation, sulfur, sulphur, so 2, co 2, h 2 s, o 2, oxygen, tan, acidity, hardness, moisture,"
    "water, clay, resistivity, conductivity, concentration, conc, content, ppm, pct, percent,"
    "density, viscosity, inhibitor, feed, doc, dod, soc, c rate, charge rate, discharge rate,"
    "flowrate, throughput, traffic, tilt, angle, slope, position, elevation, altitude, distance,"
    "diameter, dia, od, bore, size, nps, dn, length, width, height, area, weight, mass, nominal,"
    "ambient, 湿度, 流速, 直径, temperatur, druck"
)
NOMINAL = phrases(
    "nominal, nom, tnom, original, initial, design, allowance, 公称, 原始, 设计, nominale,"
    "nominaal, sollwanddicke, nennwanddicke"
)
# Figures that a register works out from its readings.
DERIVED = phrases("rate, life, remaining life, rul, 速率, 寿命")

# Limits.

# Words that make a "Minimum thickness" a reading, and not a limit.
MEASURED = phrases(
    "measured, reading, actual, found, 实测, gemessen, gemessene, mesuree, medido, medida, misurato"
)
LOWER_LIMIT = phrases(
    "t min, tmin, t req, treq, required, retirement, retire, renewal, minimum, min thickness,"
    "min thk, min wall, min allowable, min allowed, mawt, lower limit, low limit, min limit, lsl,"
    "lower spec, lower tolerance, low tolerance, min tolerance, lower tol, tol min, 最小,"
    "最低, 下限, 报废, mindestwanddicke, mindestwandstarke, mini, minimale, minimo, minima,"
    "requise, requerido, requerida"
)
UPPER_LIMIT = phrases(
    "upper limit, high limit, max limit, maximum, max allowable, max allowed, usl, upper spec,"
    "upper tolerance, high tolerance, max tolerance, upper tol, tol max, 上限"
)
LIMIT = phrases("limit, threshold, 限值, 阈值, grenzwert, limite")
# Headers that mean a limit only where the column is constant, and nothing is called a limit.
ALARM = phrases("alarm, alert, trip, warning, danger, 报警")
LOW, HIGH = phrases("low, lo, lower, min, lcl"), phrases("high, hi, upper, max, ucl")
TOLERANCE = phrases("tolerance, tol, mpe, permissible error, allowable error, 允差, 公差, toleranz")
ANY_LIMIT = LOWER_LIMIT + UPPER_LIMIT + LIMIT + TOLERANCE
TARGET = phrases("nominal, target, setpoint, set point, reference, ref, applied, standard, 标称")
STATISTIC = phrases(
    "min, minimum, max, maximum, mean, average, avg, median, lowest, sd, std, range, mini,"
    "minimale, minimo, minima"
)

# The names of sheets, and the header of a column that gives each event's kind.

READINGS_SHEET = READING + phrases("data, measurements, survey, register, 数据, 测厚")
EVENTS = phrases(
    "event, events, replacements, cleanings, shutdowns, maintenance, 事件, 维修, 清洗, 更换"
)
DRIVERS = phrases("driver, drivers, conditions, weather, process, 工况")
KIND = phrases("kind, event, type, action, activity, work, what, 类型, 事件, ereignis")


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


def holding(headers: Iterable[str], words: Words) -> list[str]:
    """The headers in which one of the phrases stands."""
    return [header for header in headers if holds(header, words)]


def lacking(headers: Iterable[str], words: Words) -> list[str]:
    """The headers in which none of the phrases stands."""
    return [header for header in headers if not holds(header, words)]
