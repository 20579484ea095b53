import { StrictMode } from 'react'
import { createRoot } from 'react-dom/client'
import { inBrowser } from '../client/engine'
import { listenForShortcuts } from '../state/actions'
import { firstOverview, followOverview } from '../state/overview'
import { forgetKeptExcept } from '../ui/kept'
import { ignoreSecondPresses } from '../ui/second-press'
import { App } from './app'
import { chooseOpeningPage, PairedOnly } from './connection'
import { followIntents } from './intents'

const element = document.getElementById('root')
if (!element) throw new Error('The page has no root element.')
const root = createRoot(element)

followOverview()
listenForShortcuts()
ignoreSecondPresses()
void firstOverview().then(({ requests, conversations }) =>
  forgetKeptExcept([...requests.map(({ run, id }) => [run, id]), ...conversations.map(({ key }) => [key])]),
)
if (inBrowser) root.render(<PairedOnly />)
// The first frame already shows the folder that the app was started on.
const intents = await followIntents()
if (inBrowser) await chooseOpeningPage(intents > 0)

root.render(
  <StrictMode>
    <PairedOnly>
      <App />
    </PairedOnly>
  </StrictMode>,
)
