using System;
using System.Text;
using System.Threading.Tasks;
using Throng;

using var peer = await Peer.JoinAsync(new PeerConfig(args[0]));
peer.SetField("name", Encoding.UTF8.GetBytes("C#"));
for (var start = peer.Now; ; await Task.Delay(16))
{
    double t = (peer.Now - start).TotalSeconds, x = 5 * Math.Cos(t), y = 5 * Math.Sin(t);
    peer.SetState(new State { Pos = new Vec3(x, y, 0), Vel = new Vec3(-y, x, 0) });
    while (peer.TryNextEvent(out var e))
    {
        if (e.Kind == EventKind.Entered && peer.TryGetPlayer(e.Id, out var rival))
        {
            Console.WriteLine($"{rival.Id} is at {rival.State.Pos.X:f0}, {rival.State.Pos.Y:f0}");
            peer.Send(rival.Id, channel: 0, Encoding.UTF8.GetBytes("hello"));
            peer.Act(rival.Id, Encoding.UTF8.GetBytes("bang"));
        }
        if (e.Kind != EventKind.Message) continue;
        Console.WriteLine($"{e.Id} says {Encoding.UTF8.GetString(e.Data.Span)}");
        return;
    }
    // Draw each of peer.Players() here.
}
