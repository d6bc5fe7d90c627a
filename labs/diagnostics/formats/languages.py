"""GCC's words for a message's severity in the languages that it is translated into."""

from __future__ import annotations

import re

_WORDS = {
    "internal compiler error": "intern oversætterfejl|interner Compiler-Fehler|εσωτερικό σφάλμα μεταγλωττιστή"
    "|error interno del compilador|kääntäjän sisäinen virhe|erreur interne du compilateur"
    "|interna greška kompajlera"
    "|コンパイラ内部エラー|interne compilerfout|внутренняя ошибка компилятора|унутрашња грешка компилатора"
    "|internt kompilatorfel|derleyici iç hatası|внутрішня помилка компілятора|编译器内部错误|編譯器內部錯誤",
    "fatal error": "fatal fejl|schwerwiegender Fehler|μοιραίο σφάλμα|error fatal|vakava virhe|erreur fatale"
    "|fatalna greška|致命的エラー|fatale fout|фатальная ошибка|кобна грешка|ödesdigert fel|ölümcül hata"
    "|критична помилка|lỗi nghiêm trọng|致命错误|嚴重錯誤|errore fatale|erro fatal",
    "error": "fejl|Fehler|σφάλμα|virhe|erreur|greška|エラー|fout|ошибка|грешка|fel|hata|помилка|lỗi|错误|錯誤"
    "|errore|erro|błąd|chyba|오류",
    "warning": "advarsel|Warnung|προειδοποίηση|aviso|varoitus|attention|avertissement|upozorenje|peringatan|警告"
    "|let op|предупреждение|упозорење|varning|UYARI|попередження|cảnh báo",
}
_ENGLISH = {word: english for english, words in _WORDS.items() for word in words.split("|")}
_SEVERITY = re.compile(rf": ({'|'.join(_ENGLISH)}) ?: *")

# Few alternatives keep the scan of English logs fast.
CUE = r": (?=[^\x00-\x7f]|[a-zA-Z][^\s:]+(?: [^\s:]+){0,3} ?:)(?:[^\x00-\x7f]|" + (
    "|".join(sorted({word[:3] for word in _ENGLISH if word[0].isascii()})) + ")"
)


def in_english(line: str) -> str:
    """`line` with its severity in English. The message itself stays as it is."""
    return _SEVERITY.sub(lambda found: f": {_ENGLISH[found[1]]}: ", line, count=1)
