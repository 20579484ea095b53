// A common hook appends to a log in the home folder, which the sandbox would hide from it.
import { appendFileSync, lstatSync, mkdirSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { isWithin } from '../../system/paths'
import { isSecretFile } from '../../system/sensitive-paths'

/** Only by a name that nothing runs or takes settings from. */
const APPENDS =
  /(?:>>|\btee -a)\s*"?(?:~|\$HOME|\$\{HOME\})"?(\/[\w./-]+\.(?:log|txt|jsonl|ndjson|csv))(?=["\s;&|)]|$)/g

/**
 * Makes and returns the logs that `texts` append to. Those must be the person's own or trusted words, never what an agent can
 * change. A log in `changeable` is left out, since a link could lead from there to anywhere.
 */
export function openLogs(texts: string[], userHome: string, changeable: string[]): string[] {
  const named = texts.flatMap((text) => [...text.matchAll(APPENDS)].map(([, path = '']) => join(userHome, path)))
  return named.filter((path) => {
    if (!isWithin(userHome, path) || isSecretFile(path) || changeable.some((one) => isWithin(one, path))) return false
    try {
      mkdirSync(dirname(path), { recursive: true })
      if (lstatSync(path, { throwIfNoEntry: false })?.isFile() === false) return false
      appendFileSync(path, '')
      return true
    } catch {
      // The hook meets the same error, and reports it.
      return false
    }
  })
}
