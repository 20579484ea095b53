import { Trash2 } from 'lucide-react'
import { useState } from 'react'
import type { Installation, PluginView } from '../../../protocol/api/extensions'
import { oneLine, plural, showInvisible } from '../../../protocol/text'
import { engine, tildePath } from '../../client/engine'
import { useQuery, whenSetupChanges } from '../../client/use-query'
import { sourceLabel } from '../../features/setup/words'
import { useProjectScope } from '../../state/navigation'
import { Button, IconButton } from '../../ui/button'
import { Chip } from '../../ui/chip'
import { ConfirmDialog } from '../../ui/dialog'
import { FileLink } from '../../ui/file-link'
import { ErrorText, Warnings } from '../../ui/page'
import { ActionsRow, Details, EmptyRow, Group, Row } from '../../ui/rows'
import { InstallDialog, PluginAgentsDialog } from './plugin-dialogs'

function Contents({ agents, skills, commands, workflows, hooks, servers, folder }: PluginView) {
  const targets = servers.map(({ name, target }) => `${name} (${showInvisible(target)})`)
  const kinds = Object.entries({
    agent: agents,
    skill: skills,
    command: commands,
    workflow: workflows,
    hook: hooks.map(showInvisible),
    'MCP server': targets,
  }).filter(([, names]) => names.length > 0)
  if (kinds.length === 0) return null
  return (
    <Details summary={`Brings ${kinds.map(([noun, names]) => plural(names.length, noun)).join(', ')}`}>
      {kinds.map(([noun, names]) => (
        <li key={noun}>
          <p className="text-muted first-letter:uppercase">{noun}s</p>
          {noun === 'hook' ? <code className="whitespace-pre-line">{names.join('\n')}</code> : names.join(', ')}
        </li>
      ))}
      {folder && (
        <li className="text-muted">
          <FileLink path={folder} />
        </li>
      )}
    </Details>
  )
}

function PluginRow({ plugin, plugins }: { plugin: PluginView; plugins: PluginView[] }) {
  const { name, description, version, source, folder, removable, warnings } = plugin
  const [dialog, setDialog] = useState<'agents' | 'remove' | null>(null)
  const close = () => setDialog(null)
  return (
    <Row
      title={name}
      chips={
        <>
          {version && <Chip>{oneLine(version, 20)}</Chip>}
          {source !== 'user' && <Chip>{sourceLabel(plugin)}</Chip>}
        </>
      }
      description={oneLine(description, 300)}
      below={
        <>
          <Contents {...plugin} />
          <Warnings items={warnings} />
        </>
      }
    >
      {removable && <IconButton icon={Trash2} label={`Remove ${name}`} onClick={() => setDialog('remove')} />}
      <Button aria-label={`Choose who has ${name}`} onClick={() => setDialog('agents')}>
        Choose who has it…
      </Button>
      {dialog === 'agents' && <PluginAgentsDialog plugin={name} plugins={plugins} onClose={close} />}
      {dialog === 'remove' && folder && (
        <ConfirmDialog
          title={`Remove ${name}?`}
          description={`${tildePath(folder)} is deleted, with all that it brings.`}
          verb="Remove"
          onConfirm={() => engine.call('removePlugin', { name })}
          onClose={close}
        />
      )}
    </Row>
  )
}

function Skills() {
  const { data: skills, error } = useQuery('skills', useProjectScope(), whenSetupChanges)
  const none = 'There are none yet. Plugins bring them, or add a folder with a SKILL.md to skills/, beside config.json.'
  return (
    <Group title="Skills" note="Instructions that an agent loads only when its task calls for them.">
      {!skills?.length && <EmptyRow>{error ?? (skills ? none : 'Loading…')}</EmptyRow>}
      {skills?.map((skill) => (
        <Row
          key={skill.file}
          title={<FileLink path={skill.file}>{skill.name}</FileLink>}
          chips={<Chip>{sourceLabel(skill)}</Chip>}
          description={oneLine(skill.description, 200)}
          below={skill.problem && <Warnings items={[skill.problem]} />}
        />
      ))}
    </Group>
  )
}

export function PluginsSection() {
  const { data: plugins, error } = useQuery('plugins', useProjectScope(), whenSetupChanges)
  const [installing, setInstalling] = useState(false)
  const [result, setResult] = useState<Installation>()
  if (!plugins) return <ErrorText>{error}</ErrorText>
  const installed = result?.installed.filter((name) => plugins.some((plugin) => plugin.name === name))
  return (
    <>
      <Group
        title="Installed"
        note="Plugins bring agents, skills, commands, workflows, hooks and MCP servers. Those made for Claude Code work too."
      >
        {plugins.map((plugin) => (
          <PluginRow key={plugin.name} plugin={plugin} plugins={plugins} />
        ))}
        <ActionsRow>
          <Button onClick={() => setInstalling(true)}>Install a plugin…</Button>
          <p role="status" className="self-center text-accent text-sm">
            {installed?.[0] && `Installed ${oneLine(installed.join(', '), 200)}.`}
          </p>
        </ActionsRow>
      </Group>
      <Warnings items={result?.skipped ?? []} />
      <Skills />
      {installing && <InstallDialog onDone={setResult} onClose={() => setInstalling(false)} />}
    </>
  )
}
