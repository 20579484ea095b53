/** The part of JSON Schema that our own tools use. */
interface Shape {
  type?: string
  items?: Shape
  properties?: Record<string, Shape>
  required?: string[]
}

export function parsedIfJson(text: string): unknown {
  try {
    return JSON.parse(text)
  } catch {
    return text
  }
}

/** These lists say something by being empty: that there are none. */
const MAY_BE_EMPTY = ['tools', 'needs']

function isBlank(name: string, value: unknown): boolean {
  return value === null || value === '' || (!MAY_BE_EMPTY.includes(name) && Array.isArray(value) && !value.length)
}

/**
 * Mends the slips of models whose meaning is certain: a blank in an optional field, a number or list written as a string,
 * and one item in place of a list. Whatever is still wrong is left for validation to name.
 */
export function tidyInput(given: unknown, { type, items, properties, required = [] }: Shape): unknown {
  const value = typeof given === 'string' && type && type !== 'string' ? parsedIfJson(given) : given
  if (items) return (Array.isArray(value) ? value : [value]).map((item) => tidyInput(item, items))
  if (!properties || typeof value !== 'object' || value === null || Array.isArray(value)) return value
  const fields = Object.entries(value).filter(([name, field]) => required.includes(name) || !isBlank(name, field))
  return Object.fromEntries(fields.map(([name, field]) => [name, tidyInput(field, properties[name] ?? {})]))
}
