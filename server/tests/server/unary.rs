use std::time::Duration;

use auv_client::v1::*;
use tonic::Code;

use crate::support::Running;

fn make_request() -> MakeRequest {
    MakeRequest { env_id: "AuvSonar-v0".into(), ..MakeRequest::default() }
}

#[tokio::test]
async fn unary_calls_give_what_the_stream_gives() {
    let server = Running::start();
    let client = server.client();
    let streamed = tokio::task::spawn_blocking(move || {
        let mut pool = client.make("AuvSonar-v0", &Default::default()).unwrap();
        let replies = (pool.reset(Some(0)).unwrap(), pool.step([1.0]).unwrap(), pool.render_state(0).unwrap());
        (replies, client.list_environments().unwrap())
    });
    let ((reset, step, scene), environments) = streamed.await.unwrap();

    let mut gym = server.unary().await;
    assert_eq!(
        gym.list_environments(ListEnvironmentsRequest {}).await.unwrap().into_inner().environments,
        environments
    );
    let id = gym.make(make_request()).await.unwrap().into_inner().pool_id;
    let request = ResetRequest { pool_id: id.clone(), seeds: vec![0], ..ResetRequest::default() };
    assert_eq!(gym.reset(request).await.unwrap().into_inner(), reset);
    let snapshot = gym.snapshot(SnapshotRequest { pool_id: id.clone() }).await.unwrap().into_inner().snapshot;
    // A pool belongs to its id, not to a connection.
    let mut gym = server.unary().await;
    let request = StepRequest { pool_id: id.clone(), actions: vec![1.0] };
    assert_eq!(gym.step(request.clone()).await.unwrap().into_inner(), step);
    let rendered = gym.render_state(RenderStateRequest { pool_id: id.clone(), env: 0 }).await.unwrap();
    assert_eq!(rendered.into_inner().scene, Some(scene));
    assert_eq!(gym.restore(RestoreRequest { pool_id: id.clone(), snapshot }).await.unwrap().into_inner(), reset);

    gym.close(CloseRequest { pool_id: id }).await.unwrap();
    let status = gym.step(request).await.unwrap_err();
    assert!(status.code() == Code::NotFound && status.message().contains("closed"), "{status}");
}

#[tokio::test]
async fn only_idle_pools_expire() {
    let server = Running::with_flags(&["--idle-timeout", "2"]);
    let mut gym = server.unary().await;
    let idle = gym.make(make_request()).await.unwrap().into_inner().pool_id;
    let busy = gym.make(make_request()).await.unwrap().into_inner().pool_id;
    let reset = |pool_id: &String| ResetRequest { pool_id: pool_id.clone(), ..ResetRequest::default() };
    for _ in 0..45 {
        gym.reset(reset(&busy)).await.unwrap();
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    assert_eq!(gym.reset(reset(&idle)).await.unwrap_err().code(), Code::NotFound);
}
