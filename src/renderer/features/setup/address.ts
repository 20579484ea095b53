import { Refusal } from '../../../protocol/errors'

/** A server's address as it was typed. Throws if it is not one. */
export function readAddress(typed: string): string {
  const address = typed.trim()
  // An address may take its host from a variable.
  if (address.includes('{env:')) return address
  if (/^https?:\/\//i.test(address) && URL.canParse(address)) return address
  throw new Refusal('Enter a whole address, starting with http:// or https://.')
}
