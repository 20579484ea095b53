import type { Check } from '../../../protocol/api/doctor'
import { plural, showInvisible } from '../../../protocol/text'
import { serveImports } from '../api/imports'
import type { Core } from '../core'

const KINDS = { rule: 'the allow rule', server: 'the MCP server', hook: 'the hook' }

/** No check at all for someone who brings nothing from another tool and has no hooks. */
export async function checkImports(core: Core, project: string | undefined): Promise<Check[]> {
  const { rules, hooks, offers, skipped } = await serveImports(core).imports({ project })
  const trust = project ? await core.config.endpoints.trust({ project }) : undefined
  const untrusted = trust?.changed ?? (trust?.state === 'trusted' ? [] : (trust?.items ?? []))
  const lines = [
    ...skipped,
    ...offers.map(({ file, kind, text }) => `${file}: ${KINDS[kind]} ${text} is skipped: you have not adopted it.`),
    ...untrusted.map((item) => `${item} is skipped until you trust the project.`),
  ]
  const inForce = `In force: ${plural(rules.length, 'rule')} from other tools, and ${plural(hooks.length, 'hook')}.`
  if (!lines.length) return rules.length || hooks.length ? [{ name: 'imports', status: 'ok', detail: inForce }] : []
  const advice = offers.length
    ? 'Adopt your own in Settings → Permissions, or with `offshoot adopt`.'
    : 'Nothing needs doing unless you rely on one of these.'
  const detail = core.config.redact([inForce, ...lines.map(showInvisible)].join('\n'))
  return [{ name: 'imports', status: 'warning', detail, advice }]
}
