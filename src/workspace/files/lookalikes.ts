// Characters that a model types as their plain twins.

/** With typographic spaces, quotes and dashes made plain, and accents composed. */
export function plainly(text: string): string {
  return text
    .normalize('NFC')
    .replace(/[\u00a0\u2000-\u200a\u202f\u3000]/g, ' ')
    .replace(/[\u2018\u2019]/g, "'")
    .replace(/[\u201c\u201d]/g, '"')
    .replace(/[\u2010-\u2015\u2212]/g, '-')
}

/** Such as `“ (U+201C)`, for those that `real` and `typed` do not share. */
export function differingCharacters(real: string, typed: string): string {
  const only = (text: string, other: string) => [...new Set(text)].filter((one) => one > '~' && !other.includes(one))
  const name = (one: string) => `${one} (U+${one.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')})`
  return [...only(real, typed), ...only(typed, real)].slice(0, 6).map(name).join(', ')
}
