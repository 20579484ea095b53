/** Reads `2.50`, `$2.50` or `1,000,000`. Undefined for anything else, such as a negative number or `2,50`. */
export function parseAmount(text: string): number | undefined {
  const digits = text
    .trim()
    .replace(/^\$/, '')
    .replace(/,(?=\d{3}\b)/g, '')
  return /^\d{0,15}\.?\d{1,15}$/.test(digits) ? Number(digits) : undefined
}
