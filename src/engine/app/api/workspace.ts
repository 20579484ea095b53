import type { Served } from '../../../protocol/api/endpoint'
import type { workspaceApi } from '../../../protocol/api/workspace'
import { Refusal } from '../../../protocol/errors'
import type { RunKey } from '../../../protocol/ids'
import type { Parts } from '../../runtime/runtime'
import { existingProject } from './projects'

export function serveWorkspace({ hosts, config }: Parts<'hosts' | 'config'>): Served<typeof workspaceApi> {
  /** Looking must not give the run a place on a host. */
  const presentHost = (run: RunKey) => hosts.inspect(run) && hosts.workspaceOf({ key: run })

  return {
    projectFiles: ({ project, query }) => hosts.query('findFiles', { project: existingProject(project), query }),

    async terminals({ run }) {
      const all = (await presentHost(run)?.call('terminals', { run })) ?? []
      return all.map((view) => ({ ...view, prompt: view.prompt && config.redact(view.prompt) }))
    },

    async terminalOutput(params) {
      const output = await presentHost(params.run)?.call('terminalOutput', params)
      return output ? { ...output, text: config.redact(output.text) } : null
    },

    async terminalInput(params) {
      const taken = await presentHost(params.run)?.call('terminalInput', params)
      if (!taken) throw new Refusal('That command has ended, so it takes no more input.')
    },
  }
}
