import { relative } from 'node:path'
import type { ToolResult } from '../../../protocol/messages'
import { listPaths, plural } from '../../../protocol/text'
import { judge } from '../../policy/judge'
import type { Permit } from '../../runtime/requests'
import type { Call } from '../../runtime/tool'
import { tracked } from '../changes/tracking'

/**
 * After a change to the file at `target`: brings along those of its other names that the same permission covers. Each is a
 * change of its own for Undo.
 */
export async function keepHardLinks(
  { session, name: tool }: Call,
  permit: Permit,
  target: string,
  { hardLinks, ...result }: ToolResult,
): Promise<ToolResult> {
  if (!hardLinks) return result
  const { hosts, scheduler } = session.runtime
  const { count, names = [], identity = '' } = hardLinks
  const kept: string[] = []
  for (const path of names) {
    const verdict = await judge({ tool, kind: 'edit', path }, session.policy())
    const isCovered = verdict.action === 'ask' && permit.action === 'ask' && verdict.why === permit.why
    if (verdict.action !== 'allow' && !isCovered) continue
    const relink = () => hosts.workspaceOf(session.run()).call('relink', { path, target, identity })
    if (await scheduler.files.run(path, () => tracked(session, path, relink)).catch(() => false))
      kept.push(relative(session.run().cwd, path))
  }
  const parted = count - kept.length
  const notes = [
    kept.length > 0 && `It is a hard link, so these changed with it: ${listPaths(kept)}.`,
    parted > 0 &&
      `It was a hard link to ${plural(parted, 'other name')}, which this change does not reach. The old content stays there.`,
  ]
  return { ...result, text: `${result.text}\n\n[${notes.filter(Boolean).join(' ')}]` }
}
