import { mkdtempSync, realpathSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { onTestFinished, vi } from 'vitest'
import { AgentCatalog } from '../../src/engine/config/agents/catalog'
import { writeFiles } from '../support/world'

export const markdown = (frontMatter, body = 'Do the job.') => `---\n${frontMatter}\n---\n${body}\n`

/** A catalogue over scratch folders. Change `state` to change the trust and the config entries. */
export function catalogOver({ user = {}, project: projectFiles = {}, ...initial } = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'offshoot-agents-')))
  const [userHome, project] = [join(root, 'user'), join(root, 'project')]
  writeFiles(userHome, user)
  writeFiles(project, projectFiles)
  const state = { trusted: true, config: {}, projectConfig: {}, ...initial }
  const onChange = vi.fn()
  const catalog = new AgentCatalog({
    home: join(userHome, '.offshoot'),
    userHome,
    trusted: () => state.trusted,
    configured: (folder) => ({ ...state.config, ...(folder && state.projectConfig) }),
    onChange,
  })
  onTestFinished(() => {
    catalog.close()
    rmSync(root, { recursive: true })
  })
  return {
    catalog,
    state,
    onChange,
    userHome,
    get: (name) => catalog.get(name, project),
    names: async () => (await catalog.list(project)).map((agent) => agent.name),
    added: async () => (await catalog.list(project)).filter((agent) => agent.source !== 'built-in'),
  }
}

/** The one agent that a file gives. */
export async function load(path, text) {
  return (await catalogOver({ user: { [path]: text } }).added())[0]
}
