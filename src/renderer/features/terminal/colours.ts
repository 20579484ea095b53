/** A terminal's colours in both themes, chosen so that all can be read on a card. */
export const COLOURS = {
  black: 'var(--color-muted)',
  red: 'var(--color-danger)',
  green: 'var(--color-accent)',
  yellow: 'var(--color-warn)',
  blue: 'var(--color-busy)',
  magenta: 'light-dark(#9130a8, #d9a0ee)',
  cyan: 'light-dark(#0b6d7c, #62c8d6)',
  white: 'var(--color-ink)',
}
