"""Text and numbers as LaTeX that needs no package, and compiles whatever the text holds."""

import re
import unicodedata

_GREEK_LETTERS = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
_GREEK_NAMES = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
)
_ESCAPES = {
    **{sign: rf"\{sign}" for sign in "#$%&_"},
    **{sign: rf"$\{sign}$" for sign in "{}"},
    **{sign: f"${sign}$" for sign in "<>|"},  # the default font has other signs in their places
    **{sign: f"{{{sign}}}" for sign in "[*"},  # the end of the row above would take them as options
    **{sign: rf"\{sign}{{}}" for sign in "^~`"},
    **{
        sign: rf"$\{name}$" for sign, name in zip(_GREEK_LETTERS, _GREEK_NAMES.split(), strict=True)
    },
    "\\": r"$\backslash$",
    '"': r"\texttt{\char34}",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    "Ø": r"\O{}",
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))

_SYMBOLS = {
    "L": "L",
    "T": "T",
    "beta": r"\beta",
    "tau": r"\tau_\mathrm{int}",
    "next_L": "L'",
    "L_min": r"L_\mathrm{min}",
    "chi2/dof": r"\chi^2/\mathrm{dof}",
    "T_c": "T_c",
    "beta_c": r"\beta_c",
    "nu_c": r"\nu",
    "gamma_over_nu_c": r"\gamma/\nu",
    "binder_c": "U^*",
    "q_binder_c": "g^*",
    "xi_over_L_c": r"(\xi/L)^*",
    "q_xi_over_L_c": r"(\xi_q/L)^*",
    "latent_heat": r"\Delta e",
    "energy_gap": r"\Delta e(L)",
    "barrier": r"\ln(P_\mathrm{max}/P_\mathrm{min})",
    "xi_over_L": r"\xi/L",
    "q_xi_over_L": r"\xi_q/L",
    "nu_eff": r"\nu_\mathrm{eff}",
    "gamma_over_nu_eff": r"(\gamma/\nu)_\mathrm{eff}",
    "susceptibility_peak": r"\chi_\mathrm{max}",
    "susceptibility_peak_T": r"T(\chi_\mathrm{max})",
    "susceptibility_peak_beta": r"\beta(\chi_\mathrm{max})",
    "specific_heat_peak": r"C_\mathrm{max}",
    "specific_heat_peak_T": r"T(C_\mathrm{max})",
    "specific_heat_peak_beta": r"\beta(C_\mathrm{max})",
}


def heading(name: str) -> str:
    """A column's usual symbol, or else its name."""
    return f"${_SYMBOLS[name]}$" if name in _SYMBOLS else escaped(name)


def number(text: str) -> str:
    """A number as `sweep.text` writes it, such as ``-1.23(4)e-5``; a dash stands for none."""
    if text == "-":
        return "--"
    power = re.sub(r"e([-+]?\d+)", lambda found: rf"\times10^{{{int(found[1])}}}", text)
    return "$" + power.replace("inf", r"\infty") + "$"


def escaped(text: str) -> str:
    """Text that prints as it is. A character that LaTeX lacks prints as its code, ``<U+4E2D>``."""
    found = "".join(map(_character, unicodedata.normalize("NFKC", text)))
    return re.sub(r"([-'])(?=\1)", r"\1{}", found)  # two in a row would merge into one sign


def _character(sign: str) -> str:
    if sign in _ESCAPES:
        return _ESCAPES[sign]
    if sign.isspace():
        return " "
    if sign.isascii() and sign.isprintable():
        return sign
    letter, *marks = list(unicodedata.normalize("NFD", sign))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return rf"\{_ACCENTS[marks[0]]}{{{letter}}}"
    return f"$<$U+{ord(sign):04X}$>$"
