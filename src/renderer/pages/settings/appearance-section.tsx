import { type Settings, settingsSchema } from '../../../protocol/settings'
import { MODIFIER, runCommand } from '../../state/actions'
import { Button } from '../../ui/button'
import { Segmented } from '../../ui/inputs'
import { Group, Row } from '../../ui/rows'
import { showFailure } from '../../ui/toast'
import { saveSetting } from './save'
import { choiceLabel } from './setting-rows'

const THEMES = settingsSchema.shape.theme.unwrap().options.map((value) => ({ value, label: choiceLabel(value) }))

export function AppearanceSection({ settings }: { settings: Settings }) {
  return (
    <Group title="Window">
      <Row title="Theme" description="System follows your desktop as it turns light or dark.">
        <Segmented
          label="Theme"
          value={settings.theme}
          choices={THEMES}
          onChange={(theme) => saveSetting(['theme'], theme).catch(showFailure)}
        />
      </Row>
      <Row title="Size and keys" description={`${MODIFIER} = and ${MODIFIER} - make everything larger or smaller.`}>
        <Button onClick={() => runCommand('shortcuts')}>Show all shortcuts</Button>
      </Row>
    </Group>
  )
}
