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
    "messstelle, messpunkt, emplacement, ubicacion, punto, ponto, repere, meetpunt"
)
GROUP = _words("circuit, group, loop, system, 回路, 分组, 系统, gruppe, groupe, grupo, circuito")
ASSET = tuple(word for word in IDENTIFIER if word not in GROUP) + _words(
    "unit, equipment, component, specimen, name, device, item, line, pipe, vessel, tank, exchanger,"
    "filter, battery, cell, tool, coupon, machine, engine, site, 设备, 設備, 管线, 名称,"
    "部位, anlage"
)
# Headers of a column that says where on a location a reading was taken.
SPOT = _words(
    "position, pos, orientation, quadrant, quad, clock, oclock, angle, azimuth, direction, side,"
    "spot, grid, sector, 方位, 方向, 钟点"
)
# Headers of a column that tells apart series which are measured together.
VARIANT = _words(
    "grade, run, trial, test, series, batch, material, alloy, steel, coating, channel, probe,"
    "sensor, phase, band, ring, point, test point, setpoint, set point, 牌号, 材质"
)
REPLICATE = _words("replicate, rep, repeat, repetition, duplicate, 重复")
# Names of the points of a location.
SIDE = _words(
    "top, bottom, btm, bot, left, right, side, front, back, rear, middle, mid, centre, center,"
    "north, south, east, west, n, s, e, w, ne, nw, se, sw, inner, outer, inside, outside, intrados,"
    "extrados, upstream, downstream, crown, invert, 上, 下, 左, 右, 东, 南, 西, 北, 顶部, 底部,"
    "oben, unten, links, rechts, haut, bas"
)
SHORT_SIDES = {"btm": "bottom", "bot": "bottom", "mid": "middle", "center": "centre"}
SHORT_SIDES |= {"n": "north", "s": "south", "e": "east", "w": "west"}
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
INSTALLED = _words(
    "install, installed, installation, commissioned, commissioning, in service, into service,"
    "service start, start of service, built, fitted, 安装, 投用, einbau, inbetriebnahme"
)
PREVIOUS = _words("previous, prev, prior, former, earlier, old, 上次, 前次, vorherige")
CURRENT = _words("current, curr, present, latest, new, this, 本次")
OTHER_DATE = (INSTALLED + PREVIOUS) + _words(
    "due, next, retirement, replaced, replacement, cleaned, created, modified, exported, 下次"
)
COUNTDOWN = _words("remaining, left, to go, until, till, before, ago, countdown, rul, 剩余")
START = _words("start, started, from, begin, 开始")
END = _words("end, ended, until, to, finish, finished, restart, restarted, 结束")
DURATION = _words("duration, 时长")

WALL = _words(
    "thickness, thk, wall, wt, 壁厚, 厚度, wanddicke, wandstarke, dicke, epaisseur, espesor,"
    "espessura, spessore, wanddikte"
)
OF_A_WALL = (*WALL, "t min", "tmin")
READING = _words(
    "value, reading, readings, measured, measurement, actual, 测量值, 实测, 数值, 读数,"
    "messwert, wert, valeur, mesure, valor"
)
LOST = _words("loss, lost, depth, wastage, 减薄")
WEAR = WALL + _words("wear, loss, depth, fouling, rf, capacity, crack, drift, degradation, 热阻")
CONDITION = _words(
    "temp, temperature, pressure, flow, humidity, rh, ph, speed, velocity, load, voltage, current,"
    "inlet, outlet, hot, cold, 温度, 压力, 流量"
)
# What may set an asset's rate, beside CONDITION: its surroundings, its duty and its design.
COVARIATE = CONDITION + _words(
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
NOMINAL = _words(
    "nominal, nom, tnom, original, initial, design, allowance, 公称, 原始, 设计, nominale,"
    "nominaal, sollwanddicke, nennwanddicke"
)
DERIVED = _words("rate, life, remaining life, rul, 速率, 寿命")

MEASURED = _words(
    "measured, reading, actual, found, 实测, gemessen, gemessene, mesuree, medido, medida, misurato"
)
LOWER_LIMIT = _words(
    "t min, tmin, t req, treq, required, retirement, retire, renewal, minimum, min thickness,"
    "min thk, min wall, min allowable, min allowed, mawt, lower limit, low limit, min limit, lsl,"
    "lower spec, lower tolerance, low tolerance, min tolerance, lower tol, tol min, 最小,"
    "最低, 下限, 报废, mindestwanddicke, mindestwandstarke, mini, minimale, minimo, minima,"
    "requise, requerido, requerida"
)
UPPER_LIMIT = _words(
    "upper limit, high limit, max limit, maximum, max allowable, max allowed, usl, upper spec,"
    "upper tolerance, high tolerance, max tolerance, upper tol, tol max, 上限"
)
LIMIT = _words("limit, threshold, 限值, 阈值, grenzwert, limite")
# Headers that mean a limit only where the column is constant, and nothing is called a limit.
ALARM = _words("alarm, alert, trip, warning, danger, 报警")
LOW, HIGH = _words("low, lo, lower, min, lcl"), _words("high, hi, upper, max, ucl")
TOLERANCE = _words("tolerance, tol, mpe, permissible error, allowable error, 允差, 公差, toleranz")
TARGET = _words("nominal, target, setpoint, set point, reference, ref, applied, standard, 标称")
STATISTIC = _words(
    "min, minimum, max, maximum, mean, average, avg, median, lowest, sd, std, range, mini,"
    "minimale, minimo, minima"
)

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
