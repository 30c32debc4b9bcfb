export const EXAMPLES = {
  "Morning Train": {
    prompt: "strummed acoustic guitar",
    abc: `X:1
T:Morning Train
M:4/4
L:1/4
Q:1/4=104
K:G
"G" D G G A | B2 A G | "C" E G G E | "G" D3 z |
w: I can hear the morn-ing train roll a-cross the hill
"Em" E G B B | "C" c2 B A | "D" A A G F | "G" G3 z |
w: All the town is wak-ing up, and my heart is still
"C" c c c A | "G" B2 G D | "Am" E G A B | "D" A3 z |
w: Take me where the riv-er bends, take me to the sea
"C" c B A G | "G" B2 G E | "D" D F A F | "G" G4 |]
w: Leave a win-dow o-pen wide, save a song for me`,
  },
  "Small Hours": {
    prompt: "gentle piano ballad",
    abc: `X:1
T:Small Hours
M:3/4
L:1/4
Q:1/4=88
K:F
"F" A2 A | "Am" c2 A | "Bb" B A G | "F" A2 z |
w: Close your eyes, the moon is a-wake
"Dm" F2 A | "Bb" d2 B | "C" G F E | "F" F3 |]
w: Count the stars a-sleep on the lake`,
  },
  "City Lights": {
    prompt: "upbeat pop with drums",
    abc: `X:1
T:City Lights
M:4/4
L:1/8
Q:1/4=122
K:C
"C" G2 G2 A G E2 | "Am" A2 c2 A2 z2 | "F" A2 A2 c A F2 | "G" G2 B2 G2 z2 |
w: We run in-to the cit-y light, we sing un-der the sum-mer night
"F" c2 c2 A2 F2 | "G" D2 G2 B2 d2 | "C" c6 z2 |]
w: Turn it up and hold on to me now`,
  },
};
