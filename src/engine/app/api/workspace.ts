import type { Served } from '../../../protocol/api/endpoint'
import type { workspaceApi } from '../../../protocol/api/workspace'
import { Refusal } from '../../../protocol/errors'
import { treeOf } from '../../../protocol/ids'
import { familyOf } from '../../runtime/lifecycle'
import type { Parts } from '../../runtime/runtime'
import { existingProject } from './projects'

export function serveWorkspace({
  hosts,
  config,
  store,
}: Parts<'hosts' | 'config' | 'store'>): Served<typeof workspaceApi> {
  return {
    projectFiles: ({ project, query }) => hosts.query('findFiles', { project: existingProject(project), query }),

    async terminals({ run }) {
      const all = (await hosts.presentWorkspaceOf(run)?.call('terminals', { run })) ?? []
      return all.map((view) => ({ ...view, prompt: view.prompt && config.redact(view.prompt) }))
    },

    async terminalOutput(params) {
      const output = await hosts.presentWorkspaceOf(params.run)?.call('terminalOutput', params)
      return output ? { ...output, text: config.redact(output.text) } : null
    },

    async jobs({ run: key }) {
      const inTree = hosts.jobs().filter(({ run }) => treeOf(run) === treeOf(key))
      const family = new Set(inTree.length ? familyOf(store, key).map((run) => run.key) : [])
      const byRun = Map.groupBy(
        inTree.filter(({ run }) => family.has(run)),
        ({ run }) => run,
      )
      const views = [...byRun].map(async ([run, jobs]) => {
        const listening = await hosts.ports(run)
        return jobs.map((job) => ({
          ...job,
          command: config.redact(job.command),
          ports: listening.filter(({ terminal }) => terminal === job.id).map(({ port }) => port),
        }))
      })
      return (await Promise.all(views)).flat()
    },

    async stopJob(params) {
      await hosts.presentWorkspaceOf(params.run)?.call('stopJob', params)
    },

    forwardPort: async ({ run, port }) => `http://127.0.0.1:${await hosts.forward(run, port)}/`,

    async terminalInput(params) {
      const taken = await hosts.presentWorkspaceOf(params.run)?.call('terminalInput', params)
      if (!taken) throw new Refusal('That command has ended, so it takes no more input.')
    },
  }
}
