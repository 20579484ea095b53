import { Refusal } from '../../../protocol/errors'

/** The name for a new entry as it was typed. Throws if it is not one, or is among those `taken`. */
export function readNewName(typed: string, taken: string[], example: string): string {
  const name = typed.trim()
  if (!/^[\w.-]+$/.test(name)) throw new Refusal(`Give it a name of letters, digits and dashes, such as "${example}".`)
  if (taken.includes(name)) throw new Refusal(`There is already one named "${name}". Choose another name.`)
  return name
}
