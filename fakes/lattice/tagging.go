package lattice

import (
	"context"
	"maps"
	"net/http"

	tagging "github.com/aws/aws-sdk-go-v2/service/resourcegroupstaggingapi"
	tagtypes "github.com/aws/aws-sdk-go-v2/service/resourcegroupstaggingapi/types"
)

// TagResources implements the Resource Groups Tagging API operation. It succeeds even if every resource fails, and lists the failures.
func (f *Fake) TagResources(_ context.Context, in *tagging.TagResourcesInput, _ ...func(*tagging.Options)) (*tagging.TagResourcesOutput, error) {
	return callAPI(f, taggingAPI, in, nil, func(in *tagging.TagResourcesInput) (*tagging.TagResourcesOutput, error) {
		failed, err := f.editTagsOfAll(in.ResourceARNList, len(in.Tags), func(tags map[string]string) { maps.Copy(tags, in.Tags) })
		return &tagging.TagResourcesOutput{FailedResourcesMap: failed}, err
	})
}

// UntagResources implements the Resource Groups Tagging API operation. It reports failures as [Fake.TagResources] does.
func (f *Fake) UntagResources(_ context.Context, in *tagging.UntagResourcesInput, _ ...func(*tagging.Options)) (*tagging.UntagResourcesOutput, error) {
	return callAPI(f, taggingAPI, in, nil, func(in *tagging.UntagResourcesInput) (*tagging.UntagResourcesOutput, error) {
		failed, err := f.editTagsOfAll(in.ResourceARNList, len(in.TagKeys), func(tags map[string]string) {
			for _, key := range in.TagKeys {
				delete(tags, key)
			}
		})
		return &tagging.UntagResourcesOutput{FailedResourcesMap: failed}, err
	})
}

func (f *Fake) editTagsOfAll(arns []string, keys int, edit func(map[string]string)) (map[string]tagtypes.FailureInfo, error) {
	if len(arns) < 1 || len(arns) > 20 || keys < 1 || keys > 50 {
		return nil, &tagtypes.InvalidParameterException{Message: new("The request needs 1 to 20 ARNs, and 1 to 50 tags")}
	}
	failed := map[string]tagtypes.FailureInfo{}
	for _, arn := range arns {
		err := f.editTags(&arn, edit)
		if err != nil {
			failed[arn] = tagtypes.FailureInfo{ErrorCode: tagtypes.ErrorCodeInvalidParameterException, ErrorMessage: messageOf(err), StatusCode: http.StatusBadRequest}
		}
	}
	return failed, nil
}
