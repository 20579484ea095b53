import { resolve } from 'node:path'
import type { ExportFormat } from '../protocol/api/archive'
import { note, print, printJson } from './output'
import { findRun, projectAt, withStore } from './session'

export async function exportRun(
  id: string,
  { format, output }: { format: ExportFormat; output?: string },
): Promise<void> {
  const file = output === undefined ? undefined : resolve(output)
  const text = await withStore(async (client) => {
    const { key } = await findRun(client, id)
    return client.call('exportRun', { run: key, format, file })
  })
  if (text === null) note(`Wrote ${file}`)
  else process.stdout.write(text)
}

export async function importRun(file: string, { json }: { json?: boolean }): Promise<void> {
  const id = await withStore((client) => client.call('importRun', { file: resolve(file), project: projectAt() }))
  if (json) printJson({ id })
  else print(id)
}
