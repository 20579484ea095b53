import { randomUUID } from 'node:crypto'
import type { Served } from '../../../protocol/api/endpoint'
import type { externalApi } from '../../../protocol/api/external'
import { runKey } from '../../../protocol/ids'
import { KNOWN_AGENTS } from '../../features/external/known'
import { failureOf, findProgram, launchOf } from '../../features/external/launch'
import type { Core } from '../core'

export function serveExternal({ config, hosts, userHome }: Core): Served<typeof externalApi> {
  return {
    async externalAgents({ project }) {
      const { acp } = config.settings(project)
      // An entry's variables may hold keys, so they stay out of the view.
      const configured = Object.entries(acp).map(async ([name, entry]) => {
        const { command, args, description = '' } = entry
        return { name, description, command, args, path: await findProgram(config, entry, project).catch(() => null) }
      })
      const known = KNOWN_AGENTS.filter(({ name }) => !acp[name]).map(async (agent) => ({
        ...agent,
        path: await findProgram(config, agent),
      }))
      return { configured: await Promise.all(configured), known: await Promise.all(known) }
    },

    async testExternalAgent({ name, project }) {
      config.assertUsable(project)
      const launch = { ...(await launchOf(config, name, project)), cwd: project ?? userHome }
      // A host keeps an agent for a run, so the test stands in for one.
      const run = runKey(randomUUID(), 's0')
      try {
        const { title, version } = await hosts.hostOf(run).call('externalOpen', { run, launch })
        return { title, version }
      } catch (error) {
        throw failureOf(config, name, error)
      } finally {
        hosts.release(run)
      }
    },
  }
}
