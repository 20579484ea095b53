import type { Check } from '../protocol/api/doctor'
import { EXIT, print, printJson, table } from './output'
import { projectAt, withEngine } from './session'

/** `offshoot doctor`. Resolves to the exit code. */
export async function doctor(options: { json?: boolean; cwd?: string; trust?: boolean }): Promise<number> {
  const project = projectAt(options.cwd)
  // An engine on the real store would refuse to open, or replace, the very file that is to be examined.
  const checks = await withEngine({ ephemeral: true }, async (client) => {
    if (options.trust) await client.call('setTrust', { project, trusted: true, remember: false })
    return client.call('doctor', { project })
  })
  const ok = checks.every(({ status }) => status !== 'failed')
  if (options.json) printJson({ ok, checks })
  else print(table(checks.flatMap(rowsOf)))
  return ok ? EXIT.completed : EXIT.failed
}

function rowsOf(check: Check): string[][] {
  const lines = [...check.detail.split('\n'), ...(check.status === 'ok' ? [] : [`→ ${check.advice}`])]
  return lines.map((line, index) => (index ? ['', '', line] : [check.status, check.name, line]))
}
