import { type ParseError, parse, printParseErrorCode } from 'jsonc-parser'
import { messageOf } from '../../../protocol/errors'
import { isRecord } from '../agents/fields'
import { statOf } from '../agents/files'
import { readSmallFile } from '../settings/watched-files'

/**
 * The object in a JSON file, which may have comments. Undefined if there is no such file, as when the sandbox holds the name
 * with a folder, and if it cannot be read, which adds to `problems`.
 */
export function readObject(file: string, problems: string[]): Record<string, unknown> | undefined {
  if (!statOf(file)?.isFile()) return undefined
  try {
    const text = readSmallFile(file).replace(/^\ufeff/, '')
    const errors: ParseError[] = []
    const value: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true }) ?? {}
    const [error] = errors
    if (!error && isRecord(value)) return value
    const line = text.slice(0, error?.offset ?? 0).split('\n').length
    problems.push(
      `${file}:${line}: ${error ? `Not valid JSON (${printParseErrorCode(error.error)})` : 'Not an object'}.`,
    )
  } catch (error) {
    problems.push(`${file}: ${messageOf(error)}`)
  }
  return undefined
}
